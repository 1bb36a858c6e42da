"""How a result shows in a notebook: as HTML, as a frame and as a plot."""
