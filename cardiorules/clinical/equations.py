"""The published risk equations.

Each takes the inputs and a horizon in years, and returns one risk for each patient. Those that are published for ten
years only ignore the horizon.
"""

from collections.abc import Mapping

import numpy as np

from cardiorules.runtime.arrays import Array, Floats

Inputs = Mapping[str, Floats]
"""From a concept to its values, in the standard unit. `sex` is 1 for men, and `race` is 1 for Black patients."""


def _by_group(group: Array, *coefficients: tuple[float, ...]) -> Floats:
    """Give each patient the coefficients of their group. The result has a row for each coefficient."""
    return np.array(coefficients).T.take(group.astype(np.intp), axis=1)


def _proportional_hazards(baseline_survival: Floats, centred_score: Floats) -> Floats:
    return np.asarray(-np.expm1(np.log(baseline_survival) * np.exp(centred_score)))


# Anderson et al. 1991, Am Heart J 121:293. theta0, theta1, the constant, then a coefficient for each of `terms`.
# fmt: off
ANDERSON = {
    "chd":       (0.9145, -0.2784, 15.5305, 28.4441, -1.4792, 0, -14.4588, 1.8515,
                  -0.9119, -0.2767, -0.7181, -0.1759, -0.1999, -0.5865, 0),
    "mi":        (3.4064, -0.8584, 11.4712, 10.5109, -0.7965, 0, -5.4216, 0.7101,
                  -0.6623, -0.2675, -0.4277, -0.1534, -0.1165, 0, -0.1588),
    "chd_death": (2.9851, -0.9142, 11.2889, 0.2332, -0.944, 0, 0, 0,
                  -0.588, -0.1367, -0.3448, -0.0474, -0.2233, -0.1237, 0),
    "stroke":    (-0.4312, 0, 26.5116, 0.2019, -2.3741, 0, 0, 0,
                  -2.4643, -0.3914, -0.0229, -0.3087, -0.2627, -0.2355, 0),
    "cvd":       (0.6536, -0.2402, 18.8144, -1.2146, -1.8443, 0, 0.3668, 0,
                  -1.4032, -0.3899, -0.539, -0.3036, -0.1697, -0.3362, 0),
    "cvd_death": (0.8207, -0.4346, -5.0385, 0.2243, 8.237, -1.2109, 0, 0,
                  -0.8383, -0.1618, -0.3493, -0.0833, -0.2067, -0.2946, 0),
}
# fmt: on


def _weibull(years: float, location: Floats, log_scale: Floats) -> Floats:
    standardised_time = (np.log(years) - location) / np.exp(log_scale)
    return np.asarray(-np.expm1(-np.exp(standardised_time)))


def anderson(outcome: str, inputs: Inputs, years: float) -> Floats:
    """The equation of Anderson et al. 1991, Am Heart J 121:293, for an `outcome` that is a key of `ANDERSON`."""
    theta0, theta1, constant, *coefficients = ANDERSON[outcome]
    male = inputs["sex"]
    female = 1 - male
    log_age = np.log(inputs["age"])
    terms = (
        female,
        log_age,
        log_age**2,
        log_age * female,
        log_age**2 * female,
        np.log(inputs["sbp"]),
        inputs["smoker"],
        np.log(inputs["total_cholesterol"] / inputs["hdl"]),
        inputs["diabetes"],
        inputs["diabetes"] * female,
        inputs["lvh"],
        inputs["lvh"] * male,
    )
    location = constant + np.array(coefficients) @ np.array(terms)
    return _weibull(years, location, theta0 + theta1 * location)


def anderson_profile(inputs: Inputs, years: float) -> Floats:
    """The equation of Anderson et al. 1991, Circulation 83:356: that for CHD again, with its own rounding."""
    shared = (
        11.1122
        - 0.9119 * np.log(inputs["sbp"])
        - 0.2767 * inputs["smoker"]
        - 0.7181 * np.log(inputs["total_cholesterol"] / inputs["hdl"])
        - 0.5865 * inputs["lvh"]
    )
    men = -1.4792 * np.log(inputs["age"]) - 0.1759 * inputs["diabetes"]
    women = -5.8549 + 1.8515 * np.log(inputs["age"] / 74) ** 2 - 0.3758 * inputs["diabetes"]
    score = shared + np.where(inputs["sex"] == 1, men, women)
    return _weibull(years, 4.4181 + score, -0.3155 - 0.2784 * score)


# Wilson et al. 1998, Circulation 97:1837. Women, then men.
_WILSON_LIPID_BANDS = {"total_cholesterol": (160, 200, 240, 280), "ldl": (100, 130, 160, 190)}
_WILSON_SCALARS = {  # age, age squared, diabetes, smoker, mean, baseline survival
    "total_cholesterol": (
        (0.33766, -0.00268, 0.59626, 0.29246, 9.92545, 0.96246),
        (0.04826, 0, 0.42839, 0.52337, 3.0975, 0.90015),
    ),
    "ldl": (
        (0.33994, -0.0027, 0.61313, 0.29737, 9.914136, 0.9628),
        (0.04808, 0, 0.42146, 0.54377, 3.00069, 0.90017),
    ),
}
_WILSON_BANDS = {  # lipid, HDL, blood pressure
    "total_cholesterol": np.array(
        [
            [(-0.26138, 0, 0.20771, 0.24385, 0.53513), (-0.65945, 0, 0.17692, 0.50539, 0.65713)],
            [(0.84312, 0.37796, 0.19785, 0, -0.42951), (0.49744, 0.2431, 0, -0.05107, -0.4866)],
            [(-0.53363, 0, -0.06773, 0.26288, 0.46573), (-0.00226, 0, 0.2832, 0.52168, 0.61859)],
        ]
    ),
    "ldl": np.array(
        [
            [(-0.42616, 0, 0.01366, 0.26948, 0.33251), (-0.69281, 0, 0.00389, 0.26755, 0.56705)],
            [(0.88121, 0.36312, 0.19247, 0, -0.35404), (0.48598, 0.21643, 0, -0.0471, -0.3419)],
            [(-0.51204, 0, -0.03484, 0.28533, 0.50403), (-0.02642, 0, 0.30104, 0.55714, 0.65107)],
        ]
    ),
}


def wilson(lipid: str, inputs: Inputs, _years: float) -> Floats:
    """The equation of Wilson et al. 1998, for a `lipid` that is `total_cholesterol` or `ldl`."""
    sex = inputs["sex"].astype(np.intp)
    age, age_squared, diabetes, smoker, mean, survival = _by_group(sex, *_WILSON_SCALARS[lipid])
    by_lipid, by_hdl, by_pressure = _WILSON_BANDS[lipid]
    lipid_band = np.digitize(inputs[lipid], _WILSON_LIPID_BANDS[lipid])
    hdl_band = np.digitize(inputs["hdl"], (35, 45, 50, 60))
    systolic_band = np.digitize(inputs["sbp"], (120, 130, 140, 160))
    diastolic_band = np.digitize(inputs["dbp"], (80, 85, 90, 100))
    pressure_band = np.maximum(systolic_band, diastolic_band)
    score = (
        age * inputs["age"]
        + age_squared * inputs["age"] ** 2
        + by_lipid[sex, lipid_band]
        + by_hdl[sex, hdl_band]
        + by_pressure[sex, pressure_band]
        + diabetes * inputs["diabetes"]
        + smoker * inputs["smoker"]
    )
    return _proportional_hazards(survival, score - mean)


def _dagostino(inputs: Inputs, variant_terms: Floats, women: tuple[float, ...], men: tuple[float, ...]) -> Floats:
    """What the two equations of D'Agostino et al. 2008 share. `variant_terms` is the score for lipids or for BMI."""
    age, untreated, treated, smoker, diabetes, mean, survival = _by_group(inputs["sex"], women, men)
    score = (
        variant_terms
        + age * np.log(inputs["age"])
        + np.where(inputs["treated_bp"] == 1, treated, untreated) * np.log(inputs["sbp"])
        + smoker * inputs["smoker"]
        + diabetes * inputs["diabetes"]
    )
    return _proportional_hazards(survival, score - mean)


def dagostino_lipid(inputs: Inputs, _years: float) -> Floats:
    """The equation of D'Agostino et al. 2008, Circulation 117:743, that uses lipids."""
    cholesterol, hdl = _by_group(inputs["sex"], (1.20904, -0.70833), (1.12370, -0.93263))
    return _dagostino(
        inputs,
        cholesterol * np.log(inputs["total_cholesterol"]) + hdl * np.log(inputs["hdl"]),
        women=(2.32888, 2.76157, 2.82263, 0.52873, 0.69154, 26.1931, 0.95012),
        men=(3.06117, 1.93303, 1.99881, 0.65451, 0.57367, 23.9802, 0.88936),
    )


def dagostino_bmi(inputs: Inputs, _years: float) -> Floats:
    """The equation of D'Agostino et al. 2008, Circulation 117:743, that uses BMI in place of lipids."""
    (bmi,) = _by_group(inputs["sex"], (0.51125,), (0.79277,))
    return _dagostino(
        inputs,
        bmi * np.log(inputs["bmi"]),
        women=(2.72107, 2.81291, 2.88267, 0.61868, 0.77763, 26.0145, 0.94833),
        men=(3.11296, 1.85508, 1.92672, 0.70953, 0.53160, 23.9388, 0.88431),
    )


def atp3(inputs: Inputs, _years: float) -> Floats:
    """The continuous form behind the NCEP ATP III point sheets."""
    *coefficients, smoking_age_cap, mean, survival = _by_group(
        inputs["sex"],
        (31.764001, 22.465206, -1.187731, 2.552905, 0.420251, 13.07543, -5.060998, -2.996945, 0,
         78, 146.5933061, 0.98767),
        (52.00961, 20.014077, -0.905964, 1.305784, 0.241549, 12.096316, -4.605038, -2.84367, -2.93323,
         70, 172.300168, 0.9402),
    )  # fmt: skip
    log_age = np.log(inputs["age"])
    log_cholesterol = np.log(inputs["total_cholesterol"])
    log_smoking_age = np.log(np.minimum(inputs["age"], smoking_age_cap))
    terms = (
        log_age,
        log_cholesterol,
        np.log(inputs["hdl"]),
        np.log(inputs["sbp"]),
        inputs["treated_bp"],
        inputs["smoker"],
        log_age * log_cholesterol,
        log_smoking_age * inputs["smoker"],
        log_age**2,
    )
    score = np.multiply(coefficients, terms).sum(axis=0)
    return _proportional_hazards(survival, score - mean)


def pooled_cohort(inputs: Inputs, _years: float) -> Floats:
    """The Pooled Cohort Equations of Goff et al. 2013.

    The groups are white women, Black women, white men and Black men. Other races count as white.
    """
    *coefficients, mean, survival = _by_group(
        2 * inputs["sex"] + inputs["race"],
        (-29.799, 4.884, 13.540, -3.114, -13.578, 3.149, 2.019, 0, 1.957, 0, 7.574, -1.665, 0.661, -29.18, 0.9665),
        (17.114, 0, 0.940, 0, -18.920, 4.475, 29.291, -6.432, 27.820, -6.087, 0.691, 0, 0.874, 86.61, 0.9533),
        (12.344, 0, 11.853, -2.664, -7.990, 1.769, 1.797, 0, 1.764, 0, 7.837, -1.795, 0.658, 61.18, 0.9144),
        (2.469, 0, 0.302, 0, -0.307, 0, 1.916, 0, 1.809, 0, 0.549, 0, 0.645, 19.54, 0.8954),
    )
    log_age = np.log(inputs["age"])
    log_cholesterol = np.log(inputs["total_cholesterol"])
    log_hdl = np.log(inputs["hdl"])
    log_sbp = np.log(inputs["sbp"])
    log_treated_sbp = log_sbp * inputs["treated_bp"]
    log_untreated_sbp = log_sbp * (1 - inputs["treated_bp"])
    terms = (
        log_age,
        log_age**2,
        log_cholesterol,
        log_age * log_cholesterol,
        log_hdl,
        log_age * log_hdl,
        log_treated_sbp,
        log_age * log_treated_sbp,
        log_untreated_sbp,
        log_age * log_untreated_sbp,
        inputs["smoker"],
        log_age * inputs["smoker"],
        inputs["diabetes"],
    )
    score = np.multiply(coefficients, terms).sum(axis=0)
    return _proportional_hazards(survival, score - mean)
