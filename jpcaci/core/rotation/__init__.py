"""Rotation of components towards simple structure."""
