"""Predictions that are answered at once."""

from functools import partial

from anyio import to_thread
from fastapi import Request, Response

from foldlight_api import bodies, downloads, openapi
from foldlight_api.guard import Access, Granted, guarded_router, needs
from foldlight_api.service import SMALL_MODEL_BYTES
from foldlight_api.shapes import PredictionSet
from foldlight_core.readers.arrays.json_form import read_json
from foldlight_services import formats, models
from foldlight_services.blobs import StoredBlob
from foldlight_services.parser import check_texts
from foldlight_services.predictions import Question
from foldlight_services.settings import MIB
from foldlight_services.uploads import Upload

router = guarded_router("Models")

# The most that the gateway predicts itself. A model holds a few spectra as its steps leave them, so
# its size times the number of spectra bounds the work, however far it resamples.
_FEW_SPECTRA, _SMALL_WORK_BYTES = 100, 128 * MIB


@router.post(
    "/v1/models/{ref}/predict",
    response_model=PredictionSet,
    openapi_extra=openapi.SPECTRA_BODY | needs("read", "write"),
)
async def predict(request: Request, access: Granted, ref: str) -> Response:
    """Takes what an upload takes, and stores nothing. For a large batch, run the `predict` job."""
    service = access.service
    body = None
    # A little JSON is answered faster than it could be handed to a parser.
    if bodies.media_type(request) == "application/json" and 0 < bodies.declared_size(request) < MIB:
        body = await request.body()
        if answer := await to_thread.run_sync(_predict_if_small, access, ref, body):
            return Response(answer, media_type="application/json")
    with service.workspace.scratch() as folder:
        if body is None:
            upload = await bodies.receive_spectra(request, service.settings, folder)
        else:
            upload = Upload(folder, [formats.write_bytes(body, folder, "json")])
        return await service.parsing(upload, partial(_predict_in_a_parser, access, ref, upload))


def _predict_if_small(access: Access, ref: str, body: bytes) -> bytes | None:
    question, model = _question(access, ref)
    if model["size"] > SMALL_MODEL_BYTES:
        return None
    spectra = check_texts(read_json(body, access.service.parsers.limits))
    if spectra.n_spectra > min(_FEW_SPECTRA, _SMALL_WORK_BYTES // model["size"]):
        return None
    return question.answer(access.service.load_model(model), spectra)


def _predict_in_a_parser(access: Access, ref: str, upload: Upload) -> Response:
    question, model = _question(access, ref)
    file = access.service.workspace.fetch(model, upload.folder)
    answer = access.service.parsers.predictions(upload, file, question)
    return downloads.from_file(answer, "application/json")


def _question(access: Access, ref: str) -> tuple[Question, StoredBlob]:
    database, settings = access.service.database, access.service.settings
    model_id = models.resolve(database, access.caller.project, ref)
    question = Question(model_id, settings.max_predict_spectra, settings.max_predict_values)
    return question, models.artifact(database, model_id)
