"""The scikit-learn surface. The mathematics lives in the layers below."""
