"""The works that a methods paragraph may cite."""

from pathlib import Path

WORKS = {
    "Barrault et al., 2023": "Barrault, L. et al. (2023). Seamless: Multilingual expressive and "
    "streaming speech translation. arXiv:2312.05187.",
    "Bartelds and Wieling, 2022": "Bartelds, M. and Wieling, M. (2022). Quantifying language "
    "variation acoustically with few resources. Proceedings of NAACL 2022.",
    "Gneiting and Raftery, 2007": "Gneiting, T. and Raftery, A. E. (2007). Strictly proper scoring "
    "rules, prediction, and estimation. Journal of the American Statistical Association, 102(477).",
    "Guo et al., 2017": "Guo, C., Pleiss, G., Sun, Y. and Weinberger, K. Q. (2017). On calibration "
    "of modern neural networks. Proceedings of ICML 2017.",
    "Hesterberg, 2015": "Hesterberg, T. C. (2015). What teachers should know about the bootstrap. "
    "The American Statistician, 69(4).",
    "Hoerl and Kennard, 1970": "Hoerl, A. E. and Kennard, R. W. (1970). Ridge regression: Biased "
    "estimation for nonorthogonal problems. Technometrics, 12(1).",
    "Jégou et al., 2010": "Jégou, H., Douze, M., Schmid, C. and Pérez, P. (2010). Aggregating "
    "local descriptors into a compact image representation. Proceedings of CVPR 2010.",
    "Nerbonne and Kleiweg, 2007": "Nerbonne, J. and Kleiweg, P. (2007). Toward a dialectological "
    "yardstick. Journal of Quantitative Linguistics, 14(2–3).",
    "Nerbonne et al., 2011": "Nerbonne, J., Colen, R., Gooskens, C., Kleiweg, P. and Leinonen, T. "
    "(2011). Gabmap: A web application for dialectology. Dialectologia, special issue II.",
    "Prokić et al., 2012": "Prokić, J., Çöltekin, Ç. and Nerbonne, J. (2012). Detecting "
    "shibboleths. Proceedings of the EACL 2012 Joint Workshop of LINGVIS and UNCLH.",
    "Radford et al., 2023": "Radford, A., Kim, J. W., Xu, T., Brockman, G., McLeavey, C. and "
    "Sutskever, I. (2023). Robust speech recognition via large-scale weak supervision. Proceedings "
    "of ICML 2023.",
    "Silero Team, 2024": "Silero Team (2024). Silero VAD. github.com/snakers4/silero-vad.",
    "Wieling et al., 2012": "Wieling, M., Margaretha, E. and Nerbonne, J. (2012). Inducing a "
    "measure of phonetic similarity from pronunciation variation. Journal of Phonetics, 40(2).",
    "Wolpert, 1992": "Wolpert, D. H. (1992). Stacked generalization. Neural Networks, 5(2).",
}
OF_MODELS = {"openai/whisper": "Radford et al., 2023", "facebook/w2v-bert": "Barrault et al., 2023"}


def cited_in(text: str) -> list[str]:
    return [work for citation, work in WORKS.items() if citation in text]


def model_named(name: str, revision: str | None) -> str:
    """With its revision and its paper. A folder's path says nothing to a reader."""
    if not revision:
        return Path(name).name
    papers = (paper for start, paper in OF_MODELS.items() if name.startswith(start))
    return f"{name} ({'; '.join([f'revision {revision[:10]}', *papers])})"
