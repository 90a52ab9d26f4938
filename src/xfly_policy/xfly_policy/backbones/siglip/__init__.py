"""Maps of where a named thing is in a frame, from frozen SigLIP 2."""
