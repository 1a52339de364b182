"""Opens an output folder's attestation with in-toto's own libraries, and prints its subjects and its commit."""
import hashlib
import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key
from google.protobuf.json_format import Parse
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

folder = Path(sys.argv[1])
key = load_pem_public_key(Path(sys.argv[2]).read_bytes())
key_id = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).hexdigest()
envelope = Envelope.from_dict(json.loads((folder / "attestation.json").read_text()))
envelope.verify([SSlibKey.from_crypto(key, keyid=key_id)], threshold=1)
assert envelope.payload_type == "application/vnd.in-toto+json"
statement = Parse(envelope.payload, statement_pb2.Statement())
Statement.copy_from_pb(statement).validate()
for subject in statement.subject:
    assert hashlib.sha256((folder / subject.name).read_bytes()).hexdigest() == subject.digest["sha256"]
    print(subject.name)
print(statement.predicate["commit"])
