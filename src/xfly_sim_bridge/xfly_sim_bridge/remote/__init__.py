"""Simulators that run in other processes: AirSim and UnrealCV servers, behind one pool."""
