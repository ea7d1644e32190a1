"""Tensor operations on batches of trees and sequences, stored as flat index arrays."""
