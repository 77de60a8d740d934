"""Finding the artery's far wall in a whole frame, and telling it from its lookalikes."""
