"""Triton kernels and the tensors that they read. Only a fit on a GPU imports these."""
