"""The only callers of an eigensolver.

A batch of matrices has its batch axes last, so that small matrices vectorise along the batch.
"""
