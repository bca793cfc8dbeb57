@"%~dp0python\python.exe" -m m2sim %*
