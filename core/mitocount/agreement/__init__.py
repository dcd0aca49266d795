"""How far annotators agree, and their merged points, as in Rai et al. 2024."""
