from setuptools import setup

setup()  # colcon looks for this file; the settings are in setup.cfg
