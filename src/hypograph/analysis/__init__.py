"""The paper's analyses of runs, of traces and of hidden states."""
