"""Stage 3: Flow-GRPO, as published and by our recipe. `loop.train_grpo` ties the parts together."""
