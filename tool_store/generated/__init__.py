"""Tools that a model or a team wrote: their sandbox, their proof, and the registry that keeps them."""
