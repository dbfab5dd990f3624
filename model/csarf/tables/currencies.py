"""How amounts name their currency, and the number that is left without it."""

import polars as pl

# A list, because any three letters would also take in codes such as "ABC 123".
_ISO_4217 = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP
    BYN BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP
    GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS
    KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR
    MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF
    SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS
    UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
"""
_NAMES = "|".join([*_ISO_4217.split(), "RMB", "BTC", "euros?", "dollars?", "lei"])
# Letter case and the space keep these apart from codes such as "KR123" and "RM101".
_LOCAL = r"(?:Rs|Rp|[Kk]r|S?Fr|Ft|KSh|zł|Kč|руб|грн|лв)\.?|RM?\s|\sTL|[円元원]"  # noqa: RUF001

CURRENCY = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|(?i:{_NAMES})|{_LOCAL})"
# Currency codes that are also words or acronyms, as in TOP10 or AMD64.
LOOKALIKE = (
    r"(?i)^(?:(?:ALL|CUP|TOP) ?|AMD|ANG|BAM|BOB|BSD|COP|CRC|DOP|ERN|GEL|MAD|MOP|PEN|PHP|RON|SOS"
    r"|SSP|STN|TMT|TRY|WST|[A-Z]{3}0[0-9])[0-9]+$"
)
THREE_DECIMALS = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND", "BTC"}
POINT_WRITERS = {"$", "USD", "GBP", "₹", "¥"}  # in "$1,234" the comma groups thousands

_AMOUNT = (
    rf"^(?<open>\()?(?<sign>[+-])?\s?(?<before>{CURRENCY})?\s?(?<inner>[+(-])?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,'\u2019\s]*[0-9])?)(?<inner_close>\))?"
    rf"\s?(?<after>{CURRENCY})?(?<close>[)-])?$"
)
_SAME = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "US$": "USD", "DOLLARS": "DOLLAR"}


def split_amounts(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the cells without their currency, and the currencies. `($5)` and `5-` become `-5`."""
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text, pl.Series(dtype=pl.String).extend_constant(None, len(text))
    # The accounting format of a spreadsheet writes zero as "$ -".
    zeroed = text.str.replace(r"^(\p{Sc})\s*-$|^-\s*(\p{Sc})$", "${1}0${2}")
    parts = zeroed.str.extract_groups(_AMOUNT).struct.unnest().with_columns(cell=text)

    def count(mark: str, *places: str) -> pl.Expr:
        return pl.sum_horizontal(pl.col(place).eq_missing(mark) for place in places)

    brackets = count("(", "open", "inner")
    minuses = brackets + count("-", "sign", "inner", "close")
    is_amount = (
        pl.col("digits").is_not_null()
        & (brackets == count(")", "inner_close", "close"))
        & (minuses <= 1)
        & ~pl.col("cell").str.contains(LOOKALIKE)
    )
    sign = pl.when(minuses == 1).then(pl.lit("-")).otherwise(pl.lit(""))
    # In "$5 CAD" the code says more than the sign.
    currency = pl.coalesce("after", "before").str.strip_chars(" .").str.to_uppercase()
    split = parts.select(
        number=pl.when(is_amount).then(sign + pl.col("digits")).otherwise("cell"),
        currency=pl.when(is_amount).then(currency.replace(_SAME)),
    )
    return split["number"].alias(""), split["currency"].alias("")
