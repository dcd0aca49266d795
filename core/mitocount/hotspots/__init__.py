"""Finding where figures are densest. Everything here is pure, and in µm."""
