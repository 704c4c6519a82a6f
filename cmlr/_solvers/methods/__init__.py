"""The ways to find a direction. `method.pxd` has what each must supply."""
