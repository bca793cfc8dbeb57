"""What the gate and M2 need from the machine: listeners, signals, logging, children, the JIT."""
