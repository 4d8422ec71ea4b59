"""Lane changes: detecting them afterwards, and the driver's intent beforehand."""
