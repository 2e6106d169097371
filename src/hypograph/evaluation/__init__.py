"""The benchmark: questions from papers, answers, judging and comparison."""
