"""Generated university sites, where a topic is a kind of page and anchors seldom name it.

Each seed gives another web: its departments differ in their URLs, their indexes and how they label links.
"""

import random
from dataclasses import dataclass, field

DESCRIPTIONS = {
    "course": "Course home pages: a class with its syllabus, lectures and homework",
    "faculty": "Faculty: home pages of professors",
    "student": "Home pages of students",
    "project": "Research projects and groups",
}
PHRASES = {
    "course": "instructor|office hours|syllabus|prerequisites|textbook|grading policy|final exam|teaching assistant"
    "|lectures meet on Monday and Wednesday|assignments|this course covers|fall semester|class schedule|credits",
    "faculty": "associate professor|research interests|received the PhD|selected publications|program committee"
    "|editor of the journal|joined the department|award|office and fax|my students|teaching|fellow of the society",
    "student": "I am a graduate student|my advisor is|welcome to my home page|my resume|I graduated from|my friends"
    "|second year|my hobbies|under construction|research interests|send me mail|I am working on|my favourite links",
    "project": "the goal of the project|our group|funded by|members|we are developing|prototype|laboratory"
    "|software release|our approach|selected publications|overview|principal investigator|collaboration",
    "handout": "due on Friday|problem|solution|points|hint|submit your program|lecture notes|slide|exam|chapter",
    "paper": "abstract|in this paper we|proceedings of the conference|technical report|results show|postscript",
    "leisure": "photos|our trip|recipe|my cat|football|music|films|jokes|hiking|favourite links|my friends",
    "office": "admissions|application deadline|parking|seminar|the department|degree requirements|printers|policy",
}
SUBJECTS = [
    "operating systems",
    "machine learning",
    "computer graphics",
    "databases",
    "compilers",
    "computer networks",
    "algorithms",
    "robotics",
    "numerical analysis",
    "computer vision",
    "distributed systems",
    "logic",
    "cryptography",
    "parallel computing",
    "computer architecture",
]
COMMON = [
    "the",
    "of",
    "and",
    "in",
    "for",
    "with",
    "is",
    "to",
    "a",
    "on",
    "computer science",
    "university",
    "department",
    "information",
    "page",
    "last modified",
    "here",
    "work",
    "new",
    "more",
    "about",
    "design",
    "theory",
    "system",
    "using",
    "available",
    "other",
    "building",
    "room",
    "mail",
    "time",
    "data",
    "see",
    "also",
]
SYLLABLES = [
    "an",
    "ber",
    "chen",
    "da",
    "el",
    "fi",
    "gor",
    "han",
    "is",
    "jo",
    "ka",
    "li",
    "mar",
    "no",
    "ov",
    "pe",
    "ra",
    "son",
    "ta",
    "vic",
    "wu",
    "ya",
    "zel",
    "ton",
    "ski",
]
CHILDREN = {
    "course": ("handout", 7, "Homework|Notes|Week|Solutions|Handout|Lecture|Course information|Syllabus"),
    "faculty": ("paper", 3, "Publications|Paper|Talk|Vita|Research|Abstract"),
    "student": ("leisure", 2, "Pictures|Stuff|Links|More|Personal|here"),
    "project": ("paper", 5, "Papers|Report|Manual|Download|Project overview|Demo"),
}
INDEXES = {
    "course": "Academics|Education|This term|Classes",
    "faculty": "People|Directory|Who we are",
    "student": "Community|Personal pages|Others",
    "project": "Activities|What we do|Areas",
}


@dataclass(eq=False)
class Node:
    url: str
    kind: str
    name: str
    subject: str
    lines: list[str] = field(default_factory=list)


class Department:
    def __init__(self, host: str, rng: random.Random) -> None:
        self.host, self.rng, self.nodes = host, rng, []
        self.opaque = rng.random() < 0.35
        self.home = self.add("", "office", "Department")
        sizes = {"course": 35, "faculty": 25, "student": 90, "project": 15}
        self.kinds = {kind: [self.main_page(kind) for _ in range(size)] for kind, size in sizes.items()}
        offices = [self.home]
        for n in range(120):
            parent = rng.choice(offices[: 1 + n // 6])
            offices.append(self.add(f"info/{self.word()}.html", "office", self.phrase("office").title()))
            self.link(parent, offices[-1])
        for kind, pages in self.kinds.items():
            for part in (pages[::2], pages[1::2]):
                index = self.add(f"info/{self.word()}.html", "office", rng.choice(INDEXES[kind].split("|")))
                self.link(rng.choice(offices[:4]), index)
                for page in rng.sample(part, len(part) * 4 // 5):
                    self.link(index, page)
        self.relate("course", "faculty", 1, "Instructor:|Taught by|", "I teach|This term:|")
        self.relate("course", "student", 2, "TA:|Assistant|", "I assist in|I am taking|")
        self.relate("student", "faculty", 1, "My advisor is|I work with|", "Advisee:|")
        self.relate("project", "student", 5, "Member:|", "I work on|Part of|")
        self.relate("project", "faculty", 2, "Led by|", "I lead|See|")
        self.relate("student", "student", 1, "My friend|My officemate|", "")

    def word(self) -> str:
        return "".join(self.rng.choices(SYLLABLES, k=3))

    def phrase(self, kind: str) -> str:
        return self.rng.choice(PHRASES[kind].split("|"))

    def add(self, path: str, kind: str, name: str, subject: str = "") -> Node:
        rng = self.rng
        path = f"node/{rng.getrandbits(40)}" if path and self.opaque else path
        node = Node(f"http://{self.host}/{path}", kind, name, subject or rng.choice(SUBJECTS))
        purity = rng.uniform(0.08, 0.35)
        for _ in range(rng.randint(2, 8)):
            choices = [[self.phrase(kind), self.phrase(rng.choice(list(PHRASES))), node.subject, self.word()]] * 14
            words = [
                rng.choice([self.phrase(kind), self.phrase(kind), choice[1]])
                if rng.random() < purity
                else rng.choice([*choice[2:], *rng.sample(COMMON, 8)])
                for choice in choices
            ]
            node.lines.append(f"<p>{' '.join(words)}.</p>")
        self.nodes.append(node)
        return node

    def main_page(self, kind: str) -> Node:
        rng, subject, word = self.rng, self.rng.choice(SUBJECTS), self.word()
        if kind == "course":
            code = f"cs{rng.randrange(100, 800)}"
            name = rng.choice([code.upper(), subject.title(), f"{code.upper()} {subject.title()}"])
            folder = rng.choice([f"{code}-{rng.randrange(90, 99)}", f"~{word}/{code}"])
        elif kind == "project":
            name, folder = word.title(), rng.choice([word, f"~{self.word()}/{word}"])
        else:
            name, folder = f"{self.word().title()} {word.title()}", f"~{word}"
        page = self.add(f"{folder}/", kind, name, subject)
        child_kind, mean, labels = CHILDREN[kind]
        for n in range(rng.randint(0, 2 * mean)):
            label = rng.choice(labels.split("|"))
            child = self.add(f"{folder}/{label.split()[0].lower()}{n}.html", child_kind, label, subject)
            self.link(page, child)
            if rng.random() < 0.4:
                self.link(child, page, anchor=rng.choice(["Back", "Home", "Up"]))
        if rng.random() < 0.5:
            self.link(page, self.home)
        return page

    def link(self, source: Node, target: Node, lead_in: str = "", anchor: str = "") -> None:
        tail = " ".join(self.rng.sample(COMMON, self.rng.randint(0, 3)))
        source.lines.append(f'<li>{lead_in} <a href="{target.url}">{anchor or target.name}</a> {tail}</li>')

    def relate(self, kind: str, other: str, count: int, there: str, back: str) -> None:
        for page in self.kinds[kind]:
            for partner in self.rng.sample(self.kinds[other], count):
                for source, target, lead_ins in ((page, partner, there), (partner, page, back)):
                    if self.rng.random() < 0.55:
                        self.link(source, target, self.rng.choice(lead_ins.split("|")))


def campus(seed: int, departments: int = 2) -> tuple[dict[str, bytes], dict[str, str], list[str]]:
    """Return each URL's HTML, each URL's kind, and the home pages."""
    rng = random.Random(seed)
    sites = [Department(f"cs.uni{n}.test", rng) for n in range(departments)]
    nodes = [node for site in sites for node in site.nodes]
    pages = {
        node.url: f"<title>{node.name}</title><h1>{node.name}</h1>{''.join(node.lines)}".encode() for node in nodes
    }
    return pages, {node.url: node.kind for node in nodes}, [site.home.url for site in sites]
