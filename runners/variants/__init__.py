"""Many runs at once: the grid of their settings, a cluster to run them on, and the page that compares them."""
