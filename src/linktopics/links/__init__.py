"""Models of the links between documents (Yang, Boyd-Graber and Resnik 2016)."""
