"""Each module here adds the commands of its `app`, and imports heavy code only inside them."""
