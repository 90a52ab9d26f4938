"""The embedded city: scenes, their renderer and their tasks."""
