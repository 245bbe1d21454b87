"""Decision rules: three ways to induce them, and the model that applies them."""
