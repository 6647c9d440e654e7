"""What each operation adds to a segment. A rule takes the tracer and the operation's inputs, and
returns its result or raises Declined."""
