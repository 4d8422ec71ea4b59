"""report.html: its data, its template and the scripts that draw it with Plotly."""
