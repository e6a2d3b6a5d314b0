# Lower case, without accents. A person whose name is known is removed even if it is listed here.

# Terms of reports that no person is called.
clinical: >-
  mri mr mra mrv mrs ct cta ctp ctv pet spect dsa us xr eeg ecg ekg emg flair dwi adc swi gre stir dti dsc dce asl tof
  mip mpr mprage spgr bravo fiesta ciss fse tse epi bold cbf cbv rcbv mtt ttp tmax naa cho csf cns pns ica eca cca mca
  aca pca pica aica sca acom pcom acomm pcomm acoa pcoa va ba lvo avm avf davf dva sah sdh edh ivh ich iph tia cva tbi
  dai nph pres ms als aspects nascet tici nihss gcs idh mgmt atrx egfr tert braf gbm dnet pcnsl rano vasari rads who
  ap pa tv tr cc si ml hu iv po icu er ed or pacs ris dicom iac cpa evd vp copd chf cad ckd gerd htn dm mi afib dvt pe
  hiv uti ace arb bmi bp nsaid nsaids ssri ssris hba ldl hdl
  findings finding impression impressions conclusion addendum technique comparison history indication indications exam
  examination study studies imaging image images series sequence sequences scan report comment comments recommendation
  recommendations summary note axial sagittal coronal contrast noncontrast gadolinium diffusion perfusion susceptibility
  weighted signal intensity enhancement enhancing nonenhancing restricted restriction angiography angiogram
  spectroscopy brain head neck spine skull calvarium scalp orbit orbits sinus sinuses paranasal mastoid mastoids
  cerebral cerebrum cerebellum cerebellar brainstem midbrain pons medulla thalamus thalami thalamic hypothalamus basal
  ganglia caudate putamen pallidum globus pallidus accumbens amygdala hippocampus hippocampal insula insular cortex
  cortical subcortical corpus callosum genu splenium septum pellucidum falx cerebri tentorium dura dural meninges
  meningeal leptomeningeal pial ependymal subependymal ventricle ventricles ventricular periventricular intraventricular
  cistern cisterns sulci sulcal sulcus gyri gyrus sella pituitary pineal chiasm frontal parietal temporal occipital
  frontoparietal frontotemporal temporoparietal lobe lobes hemisphere hemispheres hemispheric parenchyma parenchymal
  matter intracranial extracranial supratentorial infratentorial midline vermis fossa foramen capsule corona radiata
  centrum semiovale diencephalon choroid plexus vessels vessel vascular vasculature artery arteries arterial vein veins
  venous carotid vertebral basilar aorta aortic arch circulation cervical thoracic lumbar chest lung lungs heart liver
  kidney kidneys abdomen pelvis bone bones osseous soft tissue tissues anterior posterior superior inferior medial
  lateral bilateral ipsilateral contralateral proximal distal peripheral deep left right rightward leftward sylvian
  rolandic wallerian eustachian mass masses effect lesion lesions tumor tumour neoplasm glioma glioblastoma astrocytoma
  oligodendroglioma meningioma lymphoma metastasis metastases edema oedema vasogenic necrosis necrotic cyst cystic
  hemorrhage haemorrhage hematoma infarct infarction ischemia ischemic stroke occlusion stenosis aneurysm thrombus
  dissection hydrocephalus herniation shift effacement atrophy calcification invasion involvement extension satellite
  multifocal multicentric solitary margin margins volume dimensions composition morphology asymmetry eloquent
  postoperative acute chronic doppler vitamin hepatitis type grade class factor neurology neurosurgery oncology

# Words that open sentences or stand in headings.
everyday: >-
  a an the there this that these those it its they their he she his her we i no not none nor and but of in on at to for
  from with within without by as is are was were has have had be if when where which while what how can could should
  would does do any all both each other otherwise some several multiple few two three four one single approximately
  about roughly overall additionally additional also however although despite given due since after before compared
  again further furthermore notably specifically mild mildly moderate marked markedly minimal minimally severe
  extensive significant substantial slight prominent large normal unremarkable stable unchanged patent negative positive
  surrounding associated adjacent remaining visualized scattered focal diffuse non post pre intra extra only most
  please recommend recommended consider correlate follow clinical patient evaluation assessment size location
  measures measuring located centered involves extends crosses total primary dominant thick thin present absent

# Names that are also words of reports. As a known name they stay only in lower case and apart from the rest of it.
names_too: >-
  white gray grey black brown green long short small little young old low high may will mark best good new fine fair
  strong bright sharp cross field fields wall walls bridge page ward day case early west east north south hall hill
  branch root rose ring lake bell bill frank major minor noble rich still well wells wood woods stone spring fall
  march gross close post bland block body button chin hand foot lamina level light means more near place plane read
  rim round see self side sign space speed tract trauma test unknown male female man can do so he her you an to on
  de da del der di du la le van von den bin al el

# Parts of the names of institutions and addresses that identify nothing by themselves.
generic: >-
  hospital hospitals hosp clinic clinics medical medicine med center centre ctr health healthcare care system general
  university college institute institution department dept radiology radiological diagnostic emergency regional
  community county city state national district street st road rd avenue ave drive lane way boulevard blvd court suite
  apt floor room building box central main upper lower middle inc llc ltd group associates services laboratory lab
  unit research neuro neurology neurosurgery cancer children

# Surnames in medical terms. They stay in such a term (circle of Willis, Chiari malformation), and go elsewhere.
eponyms: >-
  willis monro magendie luschka sylvius galen rosenthal trolard labbe heubner percheron adamkiewicz herophili rolando
  broca wernicke heschl meckel dorello rathke virchow robin chiari arnold dandy walker blake liliequist meyer papez
  brodmann fazekas fisher hunt hess spetzler martin borden cognard evans koos knosp simpson hounsfield alzheimer
  parkinson huntington pick lewy creutzfeldt jakob sturge weber hippel lindau lhermitte duclos korsakoff wallenberg
  horner bell cushing hodgkin burkitt ewing paget langerhans erdheim chester rosai dorfman marchiafava bignami balo
  dawson duret kernohan ommaya tornwaldt thornwaldt onodi haller schmorl modic tarlov guillain barre crohn graves
  hashimoto wilson fahr rasmussen susac behcet sjogren takayasu marfan ehlers danlos glasgow rankin karnofsky alberta
  framingham wells babinski romberg barrett addison raynaud kaposi wilms gleason bosniak jefferson rosenmuller
  rosenmueller
