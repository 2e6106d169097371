"""Makes a graph-native model: distillation, ORPO, Graph-GRPO and their curves."""
