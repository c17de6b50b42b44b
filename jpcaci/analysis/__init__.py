"""The verbs for analysts: check the input, call the core in float64, label the result."""
