"""What all ways of taking a turn share: verbs, checks and the judgement."""
