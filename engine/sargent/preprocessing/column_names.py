"""The words in column names that role inference recognizes."""

import re
from unicodedata import normalize


def _make_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ID_WORDS = _make_word_set(
    "id ids uid uuid guid geoid zip zipcode postcode plz sku isbn ean upc gtin barcode ssn fip fips mrn seqn"
)
NUMBERED_WORD_PATTERN = re.compile(r".*(code|fips?)|.{3,}(?<![aou])(?<!ac|ol|ip|um|gr|br|al|ap)id")
"""Matches `dcode` and `townid`, but not `prepaid`, `lipid` or `liquid`."""
ID_SUFFIXES = _make_word_set(
    "no nr nbr num number nummer numero key pk code ref reference idx row rownames serial phone telephone "
    "tel mobile fax unnamed"
)
# Numbered entities: `Patient` and `patientid` are IDs, but `patient age` is not.
ENTITY_WORDS = _make_word_set(
    "user cust customer client order item product patient subject participant respondent person household "
    "sample record row case account acct emp employee member student passenger store session transaction "
    "invoice ticket policy contract card object movie device matricule school firm company hospital clinic "
    "institution municipality family farm station location plot animal bib player team worker doctor "
    "individual commune village"
)
COMPOUND_ID_PATTERN = re.compile(
    rf"({'|'.join(sorted(ENTITY_WORDS))})(id|no|nr|num|number|key|code)"
    r"|(unit|obs|subj|hh|seq|rec)(id|no|nr|num)|id(no|nr|num|number|code)|.{3,}nummer"
)
YEAR_WORDS = _make_word_set("year yr jahr année annee año ano anno jaar år rok vintage season")
BIRTH_WORDS = _make_word_set("birth born geburt naissance nacimiento")
DATE_WORDS = _make_word_set("date datum datetime timestamp fecha dob")
TIMESTAMP_WORDS = _make_word_set("time ts epoch unix utc at created updated modified")
CLASS_WORDS = _make_word_set("class classes label labels target truth species variety cultivar klasse classe clase")
OUTCOME_WORDS = _make_word_set(
    "outcome diagnosis anomaly outlier changepoint fraud churn churned attrition exited survived cluster"
)
CATEGORY_WORDS = CLASS_WORDS | _make_word_set("cluster category cat type kind code status diagnosis")
CODE_WORDS = CATEGORY_WORDS | _make_word_set(
    "group segment channel region gender sex state country county city province district zone site store "
    "branch department dept batch plate brand color colour race ethnicity origin marital occupation "
    "industry sector religion mcc treatment condition outcome subject participant weekday season stratum block trt "
    "litter cohort lab ward tract nation nationality language method job vendor supplier operator machine"
)
MEASUREMENT_WORDS = _make_word_set(
    "age depth height length width weight mass distance temperature temp pressure speed wavelength dose "
    "price cost income salary sales revenue amount score calories elevation altitude area volume "
    "population kg mg mm cm km nm ml kcal hz"
)
QUANTITY_WORDS = MEASUREMENT_WORDS | _make_word_set(
    "count counts n num number of per total sum mean avg rating ratings stars quality grade level rank "
    "satisfaction severity priority importance difficulty pain q question size qty quantity children "
    "kids rooms bedrooms bathrooms floors cars visits items orders purchases calls claims days hours years "
    "times"
)
COMPOUND_CODE_PATTERN = re.compile(r".+(region|type|sector|county|country|ethnicity)")
DEMOGRAPHIC_WORDS = _make_word_set("race ethnicity gender sex religion occupation marital nationality region")
COORDINATE_WORDS = _make_word_set("x y z coord lat lon long latitude longitude")
_RATE_WORDS = _make_word_set("per n num count total sum mean avg max")


def tokenize_column_name(name: str) -> list[str]:
    """Split a name such as "CustomerID", "customer_id" or "Customer Id (2)" into lowercase words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", name)).replace("#", " no ")
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def has_rate_word(tokens: list[str]) -> bool:
    """Whether a name such as "calls per day" says that the column is an amount for each period."""
    return not _RATE_WORDS.isdisjoint(tokens)
