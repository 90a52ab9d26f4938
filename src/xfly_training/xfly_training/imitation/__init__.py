"""Stages 1 and 2: behaviour cloning and DAgger, over one supervised loop."""
