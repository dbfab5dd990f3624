"""Kernels that join transactions to their labels, and order the steps that follow."""
