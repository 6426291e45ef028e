"""The models that answer a question, run on NumPy: importing torch takes many times longer than a search."""
