"""spardial_jit. docs/architecture.md says how a function becomes blocks, steps and kernels."""
