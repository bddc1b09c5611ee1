"""The one way of looking into a module that charlm did not write: a pretrained one, or the user's own."""
