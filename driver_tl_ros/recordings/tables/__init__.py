"""Tables and MDF files: named columns of numbers."""
