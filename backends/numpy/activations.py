"""Activation functions in f32, in the forms that textbooks give."""

import math

import numpy as np
from scipy.special import erf

import kernelgauge as kg

ROOT_2_OVER_PI = math.sqrt(2 / math.pi)
CUBIC = 0.044715


def sigmoid(x: kg.Array) -> kg.Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def gelu_gate(x: kg.Array, approximate: bool) -> kg.Array:
    odd = np.tanh(ROOT_2_OVER_PI * (x + CUBIC * x * x * x)) if approximate else erf(x * 0.5**0.5)
    return np.asarray(0.5 * (1 + odd))
