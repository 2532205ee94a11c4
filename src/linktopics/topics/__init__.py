"""The relational topic models of Yang, Boyd-Graber and Resnik (2016), and their sampler."""
