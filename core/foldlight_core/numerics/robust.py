"""Spread that a few wild values do not move."""

MAD_TO_SD = 1.4826
"""The standard deviation of normal noise, over its median absolute deviation. Stored models with a
`wavelet` step depend on these very digits."""
