"""What an edit does to a job's state, read from the two compiled plans."""

from stack.plan.comparison.judgement import compare
from stack.plan.comparison.result import Comparison, Decision, TopicChange, Verdict

__all__ = ["Comparison", "Decision", "TopicChange", "Verdict", "compare"]
