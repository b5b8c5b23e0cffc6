"""What each kind of component must do, and the values that it is given."""
