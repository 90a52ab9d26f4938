"""Flying batches of tasks in a simulator."""
