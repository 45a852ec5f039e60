"""The Framingham equations, and the Pooled Cohort Equations beside them."""
