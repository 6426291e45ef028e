"""Work out who and what the claims are about: the user, their people, their projects and their things."""
