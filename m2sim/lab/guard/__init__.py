"""The guard's lab: the real `GuardProxy` between simulated clients and a stand-in for their server.

server.py   the original RunGate and M2, as far as time and acks go
clients.py  honest clients and cheats
trial.py    one run, on one network profile and in one mode
study.py    many runs, added up
"""
