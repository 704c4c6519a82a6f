"""From fitted transformers and formulas to the features that a `Model` computes itself."""
