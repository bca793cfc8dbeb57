@echo off
title m2gate
cd /d "%~dp0"
python\python.exe -m gate --config m2gate.toml %*
rem After a double click, this keeps an error on the screen.
pause
